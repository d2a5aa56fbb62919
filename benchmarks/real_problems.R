# mgcv's answers for real_problems.py: one smooth for each column, by REML. Several classes are fitted one against
# the rest. The arguments are the task, then a stem for each problem's files, whose first column is the response.
suppressMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)

answer <- function(response, family, train, test) {
  levels <- sapply(train[-1], function(column) length(unique(column)))
  terms <- ifelse(levels < 4, names(levels), sprintf("s(%s, k = %d)", names(levels), pmin(10, levels - 1)))
  train$V1 <- response
  fit <- tryCatch(
    suppressWarnings(gam(reformulate(terms, "V1"), family, train, method = "REML")),
    error = function(problem) suppressWarnings(glm(V1 ~ ., family, train))
  )
  as.numeric(predict(fit, test, type = "response"))
}

for (stem in arguments[-1]) {
  train <- read.table(paste0(stem, ".train"))
  test <- read.table(paste0(stem, ".test"))
  against_the_rest <- function(class) answer(as.numeric(train$V1 == class), binomial(), train, test)
  answers <- if (arguments[1] == "regression") {
    answer(train$V1, gaussian(), train, test)
  } else if (max(train$V1) == 1) {
    second <- against_the_rest(1)
    cbind(1 - second, second)
  } else {
    sapply(0:max(train$V1), against_the_rest)
  }
  write.table(answers, paste0(stem, ".answer"), row.names = FALSE, col.names = FALSE)
}
