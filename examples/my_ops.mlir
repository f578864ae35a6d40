func.func @main(%table: tensor<?xf32>, %i: index) -> f32 {
  %r = "my.twice_at"(%table, %i) : (tensor<?xf32>, index) -> f32
  return %r : f32
}
