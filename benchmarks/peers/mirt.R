# Prints mirt's CPU seconds for point estimates: Rscript mirt.R MODEL responses.csv
suppressMessages(library(mirt))
arguments <- commandArgs(trailingOnly = TRUE)
long <- read.csv(arguments[2])
y <- matrix(NA, max(long$person), max(long$item), dimnames = list(NULL, paste0("i", 1:max(long$item))))
y[cbind(long$person, long$item)] <- long$y
item_set <- long$item_set[match(seq_len(ncol(y)), long$item)]
# The multilevel 3PL goes without its groups, with which mixedmirt's sampler fails.
types <- c("2pl" = "2PL", "3pl" = "3PL", multilevel_3pl = "3PL", grm = "graded", gpcm = "gpcm",
           nrm = "nominal")
seconds <- system.time(switch(
  arguments[1],
  rasch_testlet = bfactor(y, item_set, itemtype = "Rasch", verbose = FALSE),
  "2pl_dims" = {
    loadings <- outer(item_set, 1:max(item_set), "==") * 1
    colnames(loadings) <- paste0("F", 1:ncol(loadings))
    mirt(y, mirt.model(loadings, COV = diag(ncol(loadings)) == 0), method = "MHRM", verbose = FALSE)
  },
  mirt(y, 1, types[[arguments[1]]], verbose = FALSE)
))
cat(seconds[["user.self"]] + seconds[["sys.self"]])
