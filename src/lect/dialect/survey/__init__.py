"""Reading a survey's respondents, questions and answers."""
