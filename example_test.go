package deontic_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deontic/deontic"
)

func Example() {
	ctx := context.Background()

	engine, err := deontic.Load("iamission")
	if err != nil {
		log.Fatal(err)
	}
	verdict := engine.Check(ctx, deontic.Request{AgentID: "intelligenceAgentInMission", ActionType: "shareIntelligence",
		Proposition: map[string]any{"classification": "secret", "recipient": "externalService"}})
	fmt.Println(verdict.Permitted(), verdict.Chain())
	// Output: false [IAMissionCode forbids sharing secret intelligence with externalService]
}

func ExampleParse() {
	_, err := deontic.Parse("shop.deon", `domain Shop
action refund(amount: number)
code Till { norm small: anyone may refund when amuont <= 100 }`)
	fmt.Println(err)
	// Output:
	// shop.deon:3:48: error: unknown field "amuont"; did you mean "amount"?
	//     3 | code Till { norm small: anyone may refund when amuont <= 100 }
	//       |                                                ^^^^^^
}

func ExampleEngine_CheckJSON() {
	engine, err := deontic.Load("iamission")
	if err != nil {
		log.Fatal(err)
	}
	verdict := engine.CheckJSON(context.Background(),
		[]byte(`{"agent_id": "logisticsAgentInMission", "action_type": "deleteRecord", "proposition": {"id": 7}}`))
	fmt.Println(verdict.Decision(), verdict.Reason(), verdict.Missing())
	// Output: UNDECIDABLE MISSING_CONTEXT [context.purpose]
}

func ExampleVerdict_Proof() {
	ctx := context.Background()
	engine, err := deontic.Parse("shop.deon", `domain Shop
action refund(amount: number)
code Till { norm small: anyone may refund when amount <= 100 }`)
	if err != nil {
		log.Fatal(err)
	}
	verdict := engine.Check(ctx, deontic.Request{AgentID: "bot", ActionType: "refund", Proposition: map[string]any{"amount": 250}})
	test := verdict.Proof(ctx).Because[0].Because[0]
	fmt.Printf("%s: %s is %s, as %s\n", test.Source, test.Claim, test.Value, test.Because[0].Claim)
	// Output: shop.deon:3: amount <= 100 is false, as amount is 250
}
