return {
  name = "mine-v0",
  description = "The inner loops of our firmware",
  license = "MIT",
  flags = { "-DLIMIT=100" }, -- for every program; `run` can stand here too
  programs = {
    primes = { run = "{}", expected = "primes.out" }, -- its source is primes.c
  },
}
