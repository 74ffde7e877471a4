# Writes brms's Stan program and data for a case: Rscript brms.R MODEL responses.csv FOLDER
suppressMessages(library(brms))
arguments <- commandArgs(trailingOnly = TRUE)
long <- read.csv(arguments[2])
for (name in c("person", "item", "group", "item_set")) long[[name]] <- factor(long[[name]])
K <- max(long$y) + 1
if (K > 2) long$y <- long$y + 1

# An orthonormal basis of the vectors that sum to zero.
basis <- function(n) apply(contr.helmert(n), 2, function(x) x / sqrt(sum(x^2)))
unit_trait <- prior(constant(1), class = sd, nlpar = theta)
slopes <- prior(lognormal(0, 1), nlpar = a, lb = 0)
intercepts <- prior(normal(0, 5), nlpar = d)
guessing <- prior(beta(5, 23), nlpar = c, lb = 0, ub = 1)
ordinal <- function(family) list(
  bf(y | thres(gr = item) ~ a * theta, a ~ 0 + item, theta ~ 0 + (1 | person),
     nl = TRUE, family = family),
  unit_trait + slopes + prior(normal(0, 5), class = Intercept)
)
nominal <- function() {
  contrast <- sweep(basis(K), 2, basis(K)[1, ])
  a <- paste0("a", 1:(K - 1))
  d <- paste0("d", 1:(K - 1))
  logit <- function(k) paste(sprintf("%.15f * (%s * theta + %s)", contrast[k, ], a, d), collapse = " + ")
  formula <- bf(y ~ 1, family = categorical()) + lf(theta ~ 0 + (1 | person))
  for (k in 2:K) formula <- formula + nlf(as.formula(paste0("mu", k, " ~ ", logit(k))))
  for (name in c(a, d)) formula <- formula + lf(as.formula(paste(name, "~ 0 + item")))
  list(formula, unit_trait + set_prior("normal(0, 2)", nlpar = a) + set_prior("normal(0, 5)", nlpar = d))
}
model <- switch(
  arguments[1],
  "2pl" = list(
    # Varying effects with set sds: a column for each item would not fit in memory.
    bf(y ~ exp(loga) * theta + d, loga + d ~ 0 + (1 | item), theta ~ 0 + (1 | person),
       nl = TRUE, family = bernoulli()),
    unit_trait + prior(constant(1), class = sd, nlpar = loga) +
      prior(constant(5), class = sd, nlpar = d)
  ),
  "3pl" = list(
    bf(y ~ c + (1 - c) * inv_logit(a * theta + d), a + d + c ~ 0 + item, theta ~ 0 + (1 | person),
       nl = TRUE, family = bernoulli("identity")),
    unit_trait + slopes + intercepts + guessing
  ),
  grm = ordinal(cumulative()),
  gpcm = ordinal(acat()),
  nrm = nominal(),
  rasch_testlet = {
    contrasts(long$item) <- basis(nlevels(long$item))
    list(
      bf(y ~ 0 + Intercept + item + (1 | person) + (0 + item_set || person), family = bernoulli()),
      prior(normal(0, 1), class = b) + prior(normal(0, 5), coef = Intercept) +
        prior(cauchy(0, 5), class = sd)
    )
  },
  multilevel_3pl = list(
    bf(y ~ c + (1 - c) * inv_logit(exp(loga) * (theta - b)), loga ~ 0 + (1 | item),
       b ~ 1 + (1 | item), c ~ 0 + item, theta ~ 0 + (1 | group) + (1 | person),
       nl = TRUE, family = bernoulli("identity")),
    guessing + prior(normal(0, 5), nlpar = b) +
      set_prior("cauchy(0, 5)", class = "sd", nlpar = c("loga", "b", "theta")) +
      prior(constant(1), class = sd, group = person, nlpar = theta)
  ),
  "2pl_dims" = list(
    bf(y ~ a * theta + d, a + d ~ 0 + item, theta ~ 0 + (0 + item_set | person),
       nl = TRUE, family = bernoulli()),
    unit_trait + slopes + intercepts + prior(lkj(2), class = cor)
  )
)
writeLines(stancode(model[[1]], long, prior = model[[2]], normalize = FALSE, backend = "rstan"),
           file.path(arguments[3], "model.stan"))
data <- lapply(standata(model[[1]], long, prior = model[[2]]), function(x)
  if (is.null(dim(x)) && length(x) == 1) jsonlite::unbox(as.vector(x)) else unclass(x))
jsonlite::write_json(data, file.path(arguments[3], "data.json"), digits = NA)
