# Width against norm bound (Remark 4.3): what is left of the rate when every |parameter| <= B.
against: width
target: sobolev
smoothness: 3
repeats: 5
seed: 3001  # which had no part in choosing any default
vary:
  activation: [relu, tanh]
  bound: [2, 8, 32, 128, 512]
