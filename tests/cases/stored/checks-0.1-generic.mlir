"builtin.module"() ({
  "func.func"() <{sym_name = "sum", function_type = (tensor<?xi64>, index) -> i64}> ({
  ^bb0(%table: tensor<?xi64>, %n: index):
    %c0 = "arith.constant"() <{value = 0 : index}> : () -> index
    %c1 = "arith.constant"() <{value = 1 : index}> : () -> index
    %zero = "arith.constant"() <{value = 0 : i64}> : () -> i64
    %0 = "check.holds"(%table, %n) <{condition = #check.condition<"v1 <= dim(v0, 0)">}> : (tensor<?xi64>, index) -> i1
    %sum = "scf.if"(%0) ({
      %sum_1 = "scf.for"(%c0, %n, %c1, %zero) ({
      ^bb0(%i: index, %s: i64):
        %entry = "tensor.extract"(%table, %i) : (tensor<?xi64>, index) -> i64
        %next = "arith.addi"(%s, %entry) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
        "scf.yield"(%next) : (i64) -> ()
      }) : (index, index, index, i64) -> i64
      "scf.yield"(%sum_1) : (i64) -> ()
    }, {
      %sum_2 = "scf.for"(%c0, %n, %c1, %zero) ({
      ^bb0(%i_1: index, %s_1: i64):
        "check.require"(%table, %i_1) <{condition = #check.condition<"0 <= v1 and v1 < dim(v0, 0)">, values = #check.values<[index = v1, dimension = 0, size = dim(v0, 0)]>, kind = "bounds", reason = "out-of-bounds access", detail = "index {index} in dimension {dimension} of size {size}", op = "tensor.extract", at = loc("examples/sum.mlir":7:14)}> : (tensor<?xi64>, index) -> ()
        %entry_1 = "tensor.extract"(%table, %i_1) : (tensor<?xi64>, index) -> i64
        %next_1 = "arith.addi"(%s_1, %entry_1) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64
        "scf.yield"(%next_1) : (i64) -> ()
      }) : (index, index, index, i64) -> i64
      "scf.yield"(%sum_2) : (i64) -> ()
    }) : (i1) -> i64
    "func.return"(%sum) : (i64) -> ()
  }) : () -> ()
  "func.func"() <{sym_name = "main", function_type = (tensor<?xi64>, index) -> i64}> ({
  ^bb0(%table: tensor<?xi64>, %n: index):
    %sum = "func.call"(%table, %n) <{callee = @sum}> : (tensor<?xi64>, index) -> i64
    "func.return"(%sum) : (i64) -> ()
  }) : () -> ()
}) : () -> ()

