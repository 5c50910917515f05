"""What both papers need to load, train and run a model.

classifier.py  the text classifier
training.py    the training loops and checkpoints
pretrained.py  loading, batching and frozen embeddings
hub.py         model names and their pinned revisions
runtime.py     device, precision and seeds
settings.py    the settings that all trainings share
int8.py        quantized inference on a CPU
shortcuts.py   faster forward passes with the same outputs
"""
