"""Students of any teacher. A student has its task's plan, with the teacher's answers as its targets."""
