"""Back-translated and paraphrased versions of a data set."""
