"""A whole class: setting an exam, and marking what comes back."""
