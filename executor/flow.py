from ..semantics.flow import branch_targets as branch_targets
