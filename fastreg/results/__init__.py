"""What a fit returns. Results hold plain arrays, and no reference to X."""
