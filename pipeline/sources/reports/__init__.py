"""Daily reports, AUC tables and past experiments -> rows that count each fact once."""
