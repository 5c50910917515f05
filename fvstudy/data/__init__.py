"""The published data sets: where they come from, their readers, and the records that they become.

records.py     the labels and records that the whole study shares
sources.py     which files of a data folder are read
download.py    downloads, and the FEVER subset
rows.py        rows of published files, with errors that name their place
fever.py       FEVER's claims and Wikipedia dump
pair_sets.py   FNC-1 and the other sets of claim-evidence pairs
claim_sets.py  SciFact and WiCE as claims with a corpus
compound.py    claims that need two sentences, constructed from FEVER's
tagged.py      the training data of the supersense tagger and the entity typer
sampling.py    seeded samples, and topics
limits.py      limits on the size of inputs
"""
