/* A library that is not a plug-in. */
int something_else(void) {
  return 0;
}
