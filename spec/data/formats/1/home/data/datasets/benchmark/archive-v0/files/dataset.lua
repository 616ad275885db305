return { format = 1, name = "sample-v0", run = "{}" }
