"""Makes up the inputs of a function.

The first inputs are small, with distinct elements. Later ones are all negative, all equal, one-hot
or odd. They have sizes of 0 and 1, extreme integers, the program's constants plus 2^32, and -0,
subnormals, infinities and NaN. Many are sparse or whole, since nothing rounds on those, and so one
lost term of a long sum shows even in `bf16`.
"""
