// Has nothing to do with Hetero, so none of Hetero's flags may reach it.

int own() { return 0; }
