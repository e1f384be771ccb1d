// For a pass that wants only the depth, such as a shadow map's.
void main() {}
