"""The step of the trapezoid rule over log-odds, where an integrand is a sum of smooth bells."""
