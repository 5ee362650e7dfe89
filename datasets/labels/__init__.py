"""One file a kind of label: its formats, and how such labels are counted, compared, checked and saved."""
