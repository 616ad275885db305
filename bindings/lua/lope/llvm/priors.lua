return { other = { weights = {}, portfolio = {} } }
