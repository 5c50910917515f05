"""`precise`, our agent: it returns a label and a smallest set of sentences that settles a claim."""
