"""From answers to numbers. Only this package reads the words of an ordinary answer."""
