return {
  name = "learned-v0",
  description = "Programs that the policy in this pack was not trained on",
  license = "MIT",
}
