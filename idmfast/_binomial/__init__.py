"""The successes and failures behind the imprecise Beta model."""
