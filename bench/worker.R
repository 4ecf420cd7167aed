# Times glmnet inside R. It speaks the protocol that worker.py describes.
suppressPackageStartupMessages(library(glmnet))

arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[2]
family <- sub("multi_task", "mgaussian", arguments[3])
shape <- as.integer(arguments[5:6])

read <- function(name, type = "double") {
  file <- file.path(folder, name)
  readBin(file, type, file.size(file) / if (type == "double") 8 else 4)
}

if (file.exists(file.path(folder, "indptr"))) {
  X <- sparseMatrix(i = read("indices", "integer"), p = read("indptr", "integer"),
                    x = read("X"), dims = shape, index1 = FALSE)
} else {
  X <- matrix(read("X"), shape[1], shape[2])
}
y <- drop(matrix(read("y"), shape[1]))
lambdas <- read("lambdas")

requests <- file("stdin", "r")
cat("ready\n")
while (length(request <- scan(requests, nlines = 1, quiet = TRUE))) {
  # fdev and devmax turn the early exits off.
  control <- list(thresh = request[1], maxit = 1e9, fdev = 0, devmax = 1)
  times <- c()
  while (sum(times) <= request[3]) {
    start <- Sys.time()
    fit <- glmnet(X, y, family, lambda = lambdas, standardize = FALSE, control = control)
    times <- c(times, as.double(Sys.time() - start, units = "secs"))
    if (length(times) == 1) cat("fitted\n")
  }
  entries <- summary(if (is.list(fit$beta)) do.call(rbind, fit$beta) else fit$beta)
  positions <- (entries$j - 1) * NCOL(y) * shape[2] + entries$i - 1
  writeBin(as.double(fit$a0), file.path(folder, "intercepts"))
  writeBin(as.double(c(entries$x, positions)), file.path(folder, "coefs"))
  cat(min(times), "nan\n")
}
