// Nothing defines the dialect `my`.
func.func @stream(%scale: i32) {
  %value = "my.next"() : () -> i32
  %a = arith.muli %value, %scale : i32
  %b = arith.muli %value, %scale : i32
  "my.use"(%a, %b) : (i32, i32) -> ()
  func.return
}
