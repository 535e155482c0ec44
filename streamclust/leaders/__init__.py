"""Leaders-Subleaders and its classifiers, for any measure."""
