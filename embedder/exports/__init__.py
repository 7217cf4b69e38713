"""Turns a run into files for other people and other programs.

`report` writes the HTML report, `notebook` shows a map in a notebook, and `shared_copy` makes the
copy of a run that others may see. `vectors` and `keras_export` export the embeddings and the model,
`row_files` writes predictions or features for new rows, and `segment_files` writes segments and
matches.
"""
