AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: A private amberdex search endpoint over one or more indexes in S3.

Parameters:
  Bucket:
    Type: String
    Description: The bucket that `amberdex publish` writes to.
  Prefix:
    Type: String
    Default: index
    AllowedPattern: "[A-Za-z0-9._/-]*[A-Za-z0-9._-]"
  OtherIndexes:
    Type: String
    Default: ""
    AllowedPattern: "(s3://[a-z0-9.-]+(/[A-Za-z0-9._-]+)*(,s3://[a-z0-9.-]+(/[A-Za-z0-9._-]+)*)*)?"
    ConstraintDescription: must be like s3://BUCKET/one,s3://BUCKET/two, with no spaces, wildcards or final slashes
    Description: More indexes to search with the first, as s3://BUCKET/PREFIX, separated by commas.
  Keys:
    Type: String
    NoEcho: true
    # SAM cuts a value that is not quoted for it at the first ", and the function would refuse every request.
    AllowedPattern: '\s*\[\s*(\{[\s\S]*"sha256"\s*:\s*"[0-9a-fA-F]{64}"[\s\S]*\}\s*)?\]\s*'
    ConstraintDescription: must be the whole JSON list; pass it as --parameter-overrides "Keys='$KEYS'"
    Description: The JSON list that `amberdex key` prints. It holds hashes, not tokens.

Conditions:
  HasOtherIndexes: !Not [!Equals [!Ref OtherIndexes, ""]]

Resources:
  Logs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      RetentionInDays: 30

  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              Service: lambda.amazonaws.com
            Action: sts:AssumeRole
      Policies:
        - PolicyName: ReadIndexAndWriteLogs
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket}/${Prefix}/manifest.json
                  - !Sub arn:${AWS::Partition}:s3:::${Bucket}/${Prefix}/data/*
              - !If
                - HasOtherIndexes
                # CloudFormation cannot map over a list, so the URLs become ARNs by splitting and joining.
                # What joins them must be a literal, hence the * for the partition.
                - Effect: Allow
                  Action: s3:GetObject
                  Resource: !Split
                    - ","
                    - !Sub
                      - ${Arns}/manifest.json
                      - Arns: !Join
                          - /manifest.json,
                          - !Split [",", !Join ["arn:*:s3:::", !Split ["s3://", !Ref OtherIndexes]]]
                - !Ref AWS::NoValue
              - !If
                - HasOtherIndexes
                - Effect: Allow
                  Action: s3:GetObject
                  Resource: !Split
                    - ","
                    - !Sub
                      - ${Arns}/data/*
                      - Arns: !Join
                          - /data/*,
                          - !Split [",", !Join ["arn:*:s3:::", !Split ["s3://", !Ref OtherIndexes]]]
                - !Ref AWS::NoValue
              - Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource: !GetAtt Logs.Arn

  Search:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: ../../dist/amberdex-function.zip
      Handler: amberdex.aws_lambda.handler
      Runtime: python3.13
      Architectures: [x86_64]
      # One whole vCPU.
      MemorySize: 1769
      Timeout: 30
      EphemeralStorage:
        Size: 2048
      Role: !GetAtt Role.Arn
      LoggingConfig:
        LogGroup: !Ref Logs
      Environment:
        Variables:
          AMBERDEX_INDEX: !If
            - HasOtherIndexes
            - !Sub s3://${Bucket}/${Prefix},${OtherIndexes}
            - !Sub s3://${Bucket}/${Prefix}
          AMBERDEX_KEYS: !Ref Keys
          ORT_DISABLE_TELEMETRY: "1"
      # The function checks the bearer key itself.
      FunctionUrlConfig:
        AuthType: NONE

Outputs:
  Url:
    Value: !GetAtt SearchUrl.FunctionUrl
