"""Having the model read the changes to the code, and say which memories still hold."""
