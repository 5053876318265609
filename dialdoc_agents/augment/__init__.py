"""Back-translation, synonyms and whole-word masking."""
