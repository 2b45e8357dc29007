"""Hidden Markov models that find activities without labels."""
