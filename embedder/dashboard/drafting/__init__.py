"""What a visitor means to train: the draft, and the forms that show and change it."""
