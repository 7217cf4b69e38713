from embedder.analysis.findings import findings


def finding(column):
    """All that is said of a column, as one text."""
    return " ".join(each.text for each in findings(column))
