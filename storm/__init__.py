"""Research a topic and write an article in which every sentence leads to a quote."""
