# Usage: Rscript mice.R FORMULA FILE...
# Ten imputations by mice's defaults, pooled. Prints file, term, estimate, low, high and seconds.
suppressMessages(library(mice))
arguments <- commandArgs(trailingOnly = TRUE)
for (path in arguments[-1]) {
  table <- read.csv(path, na.strings = "", stringsAsFactors = TRUE)
  # Two-valued columns become factors, so that mice imputes them by logistic regression.
  table[] <- lapply(table, function(x) if (length(unique(na.omit(x))) == 2) factor(x) else x)
  start <- Sys.time()
  imputed <- suppressWarnings(mice(table, m = 10, printFlag = FALSE, seed = 1))
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  fits <- lapply(complete(imputed, "all"), function(d) lm(as.formula(arguments[1]), d))
  found <- summary(pool(fits), conf.int = TRUE)
  total <- as.numeric(Sys.time() - start, units = "secs")
  rows <- data.frame(path, found$term, found$estimate, found$`2.5 %`, found$`97.5 %`, seconds, total)
  write.table(rows, sep = "\t", quote = FALSE, row.names = FALSE, col.names = FALSE)
}
