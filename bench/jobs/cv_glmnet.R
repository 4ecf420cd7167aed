# Times cv.glmnet at its defaults, and prints the seconds and the error curve.
# The arguments are a file of doubles (the columns: fold labels, y, X) and its number of rows.
suppressPackageStartupMessages(library(glmnet))

arguments <- commandArgs(trailingOnly = TRUE)
values <- readBin(arguments[1], "double", file.size(arguments[1]) / 8)
columns <- matrix(values, nrow = as.integer(arguments[2]))
X <- columns[, -(1:2)]
y <- columns[, 2]
folds <- columns[, 1]

invisible(cv.glmnet(X[, 1:2], y, foldid = folds))  # loads code, which is no part of a fit
seconds <- system.time(fit <- cv.glmnet(X, y, foldid = folds))[["elapsed"]]
cat(seconds, fit$cvm)
