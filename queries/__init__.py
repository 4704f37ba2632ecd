"""What a study is: its settings, questions, brands and preregistration."""
