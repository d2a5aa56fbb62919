# Time one of R's smoothers for smoothers.py.
#
#     Rscript smoothers.R PEER FILE
#
# FILE holds doubles: n, columns, the number of queries, h, X, y and the queries. It is overwritten with the
# seconds, the bandwidth on each axis and the values at the queries. Status 3 means that a package is missing.

arguments <- commandArgs(trailingOnly = TRUE)
input <- file(arguments[2], "rb")
take <- function(count) readBin(input, "double", count)
n <- take(1)
columns <- take(1)
count <- take(1)
given <- take(1)
x <- drop(matrix(take(n * columns), n))
y <- take(n)
queries <- drop(matrix(take(count * columns), count))
close(input)

at_queries <- function(curve) approx(curve$x, curve$y, queries, ties = "ordered")$y
local_linear <- function(h) list(h, at_queries(KernSmooth::locpoly(x, y, degree = 1, bandwidth = h, gridsize = 1000L)))

peers <- list(
  locpoly = function() local_linear(given),
  dpill = function() local_linear(KernSmooth::dpill(x, y)),
  dpik = function() {
    h <- KernSmooth::dpik(x)
    list(h, at_queries(KernSmooth::bkde(x, bandwidth = h)))
  },
  density = function() {
    curve <- density(x, bw = "SJ")
    list(curve$bw, at_queries(curve))
  },
  sm = function() {
    h <- sm::h.select(x, y, method = "cv", verbose = 0)
    fit <- sm::sm.regression(x, y, h, eval.points = queries, eval.grid = FALSE, display = "none", verbose = 0)
    list(h, fit$estimate)
  }
)

package <- switch(arguments[1], sm = "sm", density = "stats", "KernSmooth")
if (!suppressMessages(requireNamespace(package, quietly = TRUE))) quit(status = 3)

seconds <- c()
while (length(seconds) < 30 && sum(seconds) < 0.3) {
  start <- Sys.time()
  result <- suppressWarnings(peers[[arguments[1]]]())
  seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
}
writeBin(as.double(c(min(seconds), unlist(result))), arguments[2])
