"""Every GraphQL document that the product sends."""

EDITORS = """
query Editors($ids: [ID!]!) {
  nodes(ids: $ids) {
    id
    ... on Comment {
      body
      lastEditedAt
      editor { ...Who }
      userContentEdits(first: 100) { totalCount nodes { editor { ...Who } } }
    }
    ... on Issue {
      title
      timelineItems(last: 1, itemTypes: [RENAMED_TITLE_EVENT]) { nodes { __typename ...Renamed } }
    }
    ... on PullRequest {
      title
      timelineItems(last: 1, itemTypes: [RENAMED_TITLE_EVENT]) { nodes { __typename ...Renamed } }
    }
  }
}
fragment Renamed on RenamedTitleEvent { actor { ...Who } }
fragment Who on Actor { login ... on User { databaseId } ... on Bot { databaseId } }
"""

THREADS = """
query Threads($id: ID!, $c: String) {
  node(id: $id) {
    ... on PullRequest {
      reviewThreads(first: 100, after: $c) {
        pageInfo { hasNextPage endCursor }
        nodes { id isResolved isOutdated comments(first: 1) { nodes { fullDatabaseId } } }
      }
    }
  }
}
"""

RESOLVE = """
mutation Resolve($t: ID!) { resolveReviewThread(input: { threadId: $t }) { thread { isResolved } } }
"""

REACT = """
mutation React($s: ID!) { addReaction(input: { subjectId: $s, content: EYES }) { reaction { content } } }
"""

LINKS = """
query Survey($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      parent { number repository { databaseId } }
      closedByPullRequestsReferences(first: 10) { nodes { number state author { login } } }
      linkedBranches(first: 20) { nodes { ref { name repository { databaseId } } } }
      subIssues(first: 100) {
        nodes {
          number
          state
          repository { databaseId }
          author { login ... on User { databaseId } ... on Bot { databaseId } }
        }
      }
    }
  }
}
"""

CLOSER = """
query Closer($id: ID!) {
  node(id: $id) {
    ... on Issue {
      timelineItems(last: 1, itemTypes: [CLOSED_EVENT]) { nodes { ... on ClosedEvent { closer { __typename } } } }
    }
  }
}
"""

MOVES = """
query Moves($ids: [ID!]!) {
  nodes(ids: $ids) {
    id
    ... on Issue {
      timelineItems(last: 50, itemTypes: [PROJECT_V2_ITEM_STATUS_CHANGED_EVENT, REMOVED_FROM_PROJECT_V2_EVENT]) {
        nodes { ...Moved ...Removed }
      }
    }
    ... on PullRequest {
      timelineItems(last: 50, itemTypes: [PROJECT_V2_ITEM_STATUS_CHANGED_EVENT, REMOVED_FROM_PROJECT_V2_EVENT]) {
        nodes { ...Moved ...Removed }
      }
    }
  }
}
fragment Removed on RemovedFromProjectV2Event {
  id createdAt wasAutomated project { id }
  actor { __typename login ... on User { databaseId } ... on Bot { databaseId } }
}
fragment Moved on ProjectV2ItemStatusChangedEvent {
  id createdAt status previousStatus wasAutomated project { id }
  actor { __typename login ... on User { databaseId } ... on Bot { databaseId } }
}
"""

WORKFLOWS = """
query Workflows($id: ID!) {
  node(id: $id) { ... on ProjectV2 { viewerCanUpdate workflows(first: 100) { nodes { name enabled } } } }
}
"""

SET_OPTIONS = """
mutation SetOptions($field: ID!, $options: [ProjectV2SingleSelectFieldOptionInput!]) {
  updateProjectV2Field(input: { fieldId: $field, singleSelectOptions: $options }) { clientMutationId }
}
"""
