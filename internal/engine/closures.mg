# Stratum 1: what follows from a domain alone. It is evaluated once.

# is_a(Domain, Subject, Role): a subject is itself and every role above it.
is_a(D, S, S) :- subject(D, S).
is_a(D, S, R) :- is_a(D, S, P), has_role(D, P, R).

# falls_under(Domain, Action, Target): likewise for an action and its activities.
falls_under(D, A, A) :- action(A, D).
falls_under(D, A, T) :- falls_under(D, A, P), part_of(D, P, T).

# outranks(Higher, Lower): rank among codes is transitive.
outranks(C, L) :- ranks_above(C, L).
outranks(C, L) :- outranks(C, M), ranks_above(M, L).
