// ../executed.html looks for this file.
