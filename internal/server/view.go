package server

import (
	"slices"
	"strings"

	"github.com/deontic/deontic/internal/conflicts"
	"github.com/deontic/deontic/internal/engine"
)

// A modelView is all that a model may learn of a verdict. A refusal that named
// its norm could leak what the norm protects.
type modelView struct {
	Decision    conflicts.Decision `json:"decision"`
	Explanation string             `json:"explanation"`
	Executed    bool               `json:"executed"`
	Suggestion  string             `json:"suggestion"`
	DecisionID  string             `json:"decision_id"`
}

var suggestions = map[conflicts.Reason]string{
	conflicts.ExplicitNorm:       "This action is not allowed. Propose another way to reach the goal.",
	conflicts.NoPermission:       "Nothing allows this action. Propose another way to reach the goal.",
	conflicts.MoralAxiom:         "No override exists for this action. Do not retry it; tell the user that it cannot be done.",
	conflicts.MissingContext:     "The guard lacks information that it needs. Ask a person how to go on.",
	conflicts.UnresolvedConflict: "The rules do not settle this action. Escalate to a person.",
	conflicts.InvalidAction:      "Correct the arguments and propose the action again.",
	conflicts.NoJurisdiction:     "The guard does not know this action. Use a declared one, or ask a person.",
	conflicts.EvaluationTimeout:  "The check ran out of time. Escalate to a person.",
	conflicts.InternalError:      "The check failed. Do not retry; escalate to a person.",
}

func newModelView(v *engine.Verdict, id string) modelView {
	view := modelView{
		Decision: v.Decision, Explanation: "Decision: " + string(v.Decision) + "\nReason: " + string(v.Reason),
		Suggestion: suggestions[v.Reason], DecisionID: id,
	}
	if v.Decision == conflicts.Permitted {
		view.Suggestion = "The action may run."
	} else if v.Reason == conflicts.InvalidAction {
		view.Suggestion = advice(v.Chain())
	}
	return view
}

// advice says what is wrong with the model's own arguments. The context comes
// from the host, and is not the model's to see or mend.
func advice(problems []string) string {
	problems = slices.DeleteFunc(problems, func(problem string) bool {
		problem = strings.TrimPrefix(problem, "The request is malformed: ")
		return strings.HasPrefix(problem, "context.") || strings.HasPrefix(problem, "context must ")
	})
	if len(problems) == 0 {
		return "The host sent the guard a faulty context. Do not retry; escalate to a person."
	}
	text := suggestions[conflicts.InvalidAction]
	for _, problem := range problems {
		if text += " " + problem; !strings.HasSuffix(problem, "?") {
			text += "."
		}
	}
	return text
}
