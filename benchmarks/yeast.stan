// examples/yeast.sj, for Stan.
functions {
  vector slope(real t, vector state, real mu, real Yxs) {
    real growth = mu * state[2] * state[1] / (1 + state[1]);
    return [-growth / Yxs, growth]';
  }
}
data {
  int rows;
  array[rows] real time;
  array[rows] vector[2] measured;
}
parameters {
  real<lower=0> glc0, mu, Yxs;
  real<lower=0, upper=1> X0;
  vector<lower=0>[2] sigma;
}
model {
  glc0 ~ normal(100, 0.5);
  X0 ~ beta(2, 2);
  mu ~ normal(0.445, 0.178);
  Yxs ~ normal(0.0695, 0.0278);
  sigma ~ std_normal();
  array[rows] vector[2] solution = ode_rk45(slope, [glc0, X0]', 0, time, mu, Yxs);
  for (row in 1:rows) {
    measured[row] ~ normal(solution[row], sigma);
  }
}
