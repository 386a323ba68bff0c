"""Say what each segment is: profiles, rules, sentences and names."""
