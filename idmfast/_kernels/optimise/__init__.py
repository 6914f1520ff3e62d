"""Extreme points, separable sums and decisions."""
