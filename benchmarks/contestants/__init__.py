"""Each module has `fit_predict(task, training_csv, test_csv, seed)`.

It returns amounts (n_rows,), or probabilities (n_rows, n_classes) with the classes sorted.
"""
