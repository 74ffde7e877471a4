/** Zero to within 1e-12, but with the gradient of x, as rounding has none. */
real gradient_only(real x) {
  return x - round(x * 2 ^ 40) / 2 ^ 40;
}
