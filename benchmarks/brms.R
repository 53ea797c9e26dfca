# Writes brms' program and data for a model: Rscript brms.R FOLDER MU KAPPA CENTRE SCALE
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(brms))
setwd(arguments[1])
table <- read.csv("table.csv")
formula <- bf(as.formula(arguments[2]), as.formula(arguments[3]))
family <- von_mises(link = "identity", link_kappa = "softplus")
scale <- as.numeric(arguments[5])

priors <- c(
  set_prior("normal(0, 10)", class = c("Intercept", "b")),
  set_prior(sprintf("normal(%s, %g)", arguments[4], scale), class = "Intercept", dpar = "kappa"),
  set_prior(sprintf("normal(0, %g)", scale), class = "b", dpar = "kappa")
)
if (grepl("|", arguments[2], fixed = TRUE)) {
  priors <- c(priors, set_prior("normal(0, 1.571)", class = "sd"), set_prior("lkj(2)", class = "cor"))
}
if (grepl("|", arguments[3], fixed = TRUE)) {
  priors <- c(priors, set_prior(sprintf("normal(0, %g)", scale / 2), class = "sd", dpar = "kappa"))
}
writeLines(make_stancode(formula, table, family, prior = priors), "program.stan")
data <- unclass(make_standata(formula, table, family, prior = priors))
jsonlite::write_json(lapply(data, function(x) if (is.array(x)) I(x) else x), "data.json",
                     auto_unbox = TRUE, digits = NA)
