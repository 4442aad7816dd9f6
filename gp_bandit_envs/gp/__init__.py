"""The noiseless Gaussian-process game of Grünewälder, Audibert, Opper and Shawe-Taylor (2010)."""
