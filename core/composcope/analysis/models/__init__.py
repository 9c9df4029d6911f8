"""Ways of predicting a whole. catalogue.py lists them."""
